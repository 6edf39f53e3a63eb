"""Improving a placement by moving vertices between tiles."""
