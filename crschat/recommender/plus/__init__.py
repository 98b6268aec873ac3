"""`upsrec-plus`: UpsRec for strangers, learning from every yes and every no."""
