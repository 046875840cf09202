"""The fault run: real workers and servers, injected faults, and a checker that shares no code with Feedport."""
