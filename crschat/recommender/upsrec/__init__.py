"""`upsrec`: Lin, Zhu, Wang and Caverlee (WWW 2023), as published."""
