"""Device sets, and the way from a genome to a circuit and back."""
