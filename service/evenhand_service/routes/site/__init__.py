"""The routes of the pages for a browser. None of them is part of the API."""
