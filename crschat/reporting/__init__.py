"""Statistics, tables and plots, for the reports of evaluations and of studies."""
