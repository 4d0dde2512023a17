"""The webhooks that wait to be sent, and the keys that sign them."""
