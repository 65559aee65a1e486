"""What every layer may use: errors, settings, logs and files."""
