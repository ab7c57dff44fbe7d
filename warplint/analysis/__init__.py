"""Facts about a kernel that hold for every launch."""
