"""From a cohort to a validated bundle."""
