"""The devices that the embedded simulator knows: their currents, charges and noise."""
