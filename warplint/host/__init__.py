"""Works out each launch by evaluating the host code as far as its text allows."""
