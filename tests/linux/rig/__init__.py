"""What the trials run on: the guest, and how it is made and driven."""
