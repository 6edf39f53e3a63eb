"""Reading text tables as people save them."""
