"""The repair methods. Each proposes candidates, and returns its best."""
