"""The shipped models, each a folder, and the records that describe any saved model.

Only the recipes and their `data` import Keras, so that the shell lists models at once.
"""
