"""Software updates. The daemon's user stages one, and a privileged step checks, tries and installs it."""
