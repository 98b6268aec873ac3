"""The published policies that UpsRec is compared with, one file each, and what they share."""
