"""ngspice, in a child process."""
