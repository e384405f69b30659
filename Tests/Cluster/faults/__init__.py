"""The parts of test_faults.py: the clients, the faults, and the audit at the end."""
