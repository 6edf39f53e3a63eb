"""What the two engines and the bound have in common."""
