from .._analysis import Analysis
