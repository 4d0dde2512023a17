"""The pages that only a server shows: jobs, the forms that start them, policies, histories and notices."""
