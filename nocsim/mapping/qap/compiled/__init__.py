"""The QAP solver's inner loops. Their random numbers are drawn by the caller."""
