"""Tables, encryption, and all SQL, as queries named for their purpose."""
