"""The rules of a labelling project that need no model: what is asked first, what is held out, and which answer holds.

The learner and the web server both follow them, so that whatever people get can be simulated. They import no torch,
since the server's own process applies them before any learner has started.
"""
