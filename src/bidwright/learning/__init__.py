"""Reinforcement learning parts that know nothing of ads."""
