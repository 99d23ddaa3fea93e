"""Where secrets and personal data stand in a value. `finder` applies the rules; each other file knows one format.

Most are known by a name beside them: `names` says what a name announces, and `values` whether what follows is it.
"""
