"""Judgement of data and of models."""
