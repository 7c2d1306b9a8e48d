"""Goals, specifications and problem files."""
