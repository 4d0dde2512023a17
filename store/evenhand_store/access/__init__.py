"""Who may call the service, and which files and endpoints a job may use."""
