"""The built-in mappers, and the steps that several of them share.

To add a mapper, write its function in a new file here, and give it a row in `registry._BUILT_IN`.
"""
