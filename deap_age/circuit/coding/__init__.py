"""From a genome to a design, and back."""
