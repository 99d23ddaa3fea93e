"""An on-call history, recorded on real nginx servers, with scripted investigators and model-written questions."""
