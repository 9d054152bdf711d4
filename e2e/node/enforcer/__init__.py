"""A NetworkPolicy enforcer for the test cluster. It shares no code with the product that it tests."""
