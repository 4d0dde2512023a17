"""Repair a multi-label model. Each failing label is a binary repair that can change only its own output."""
