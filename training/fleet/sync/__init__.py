"""Taking what devices send, and answering."""
