"""From each sort of report down its chain of needs."""
