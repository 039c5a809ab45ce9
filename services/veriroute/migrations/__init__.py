"""All that veriroute knows of older formats. It runs once, when an older home is first opened.

To change a stored type, write a step that rewrites the old rows, as `step.py` describes, and list
it in `steps.py`. `runtime.migrating` runs the steps, and resumes them after a crash.
"""
