"""What a repository declares: configuration, plugins, chips, targets and ops."""
