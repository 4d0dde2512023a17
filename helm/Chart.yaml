apiVersion: v2
name: evenhand
description: A fairness gate for model releases. Audit a checkpoint, repair it, verify the repair.
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.27.0-0"
