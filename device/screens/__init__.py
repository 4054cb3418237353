"""From the workflow's state to pixels, on a 240×240 colour display or a 128×64 monochrome one."""
