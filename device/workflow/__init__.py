"""What the three buttons and the scanner do: a state machine that touches no pin, file or clock."""
