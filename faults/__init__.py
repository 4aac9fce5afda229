"""The fault run: mail flows into the real stack while its parts are killed, frozen and restarted."""
