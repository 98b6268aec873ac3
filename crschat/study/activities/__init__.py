"""What participants do: converse, rate questions, write them, fill in questionnaires."""
