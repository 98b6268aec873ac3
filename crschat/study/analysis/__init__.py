"""From stored events to a report and to exports."""
