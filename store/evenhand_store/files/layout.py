"""Names the storage keys of uploads and results. Each project has its own prefix, which keeps projects apart."""

PROJECTS = "projects"
RESULT_FILE = "result.json"


def project_prefix(project: str) -> str:
    return f"{PROJECTS}/{project}"


def upload_prefix(project: str, upload_id: str) -> str:
    return f"{project_prefix(project)}/uploads/{upload_id}"


def job_prefix(project: str, job_id: str) -> str:
    return f"{project_prefix(project)}/jobs/{job_id}"


def attempt_prefix(project: str, job_id: str, step_id: int, attempt: int) -> str:
    """Each attempt has its own prefix, so a worker that lost its lease cannot overwrite the next attempt's files."""
    return f"{job_prefix(project, job_id)}/{step_id}-{attempt}"


def journal_prefix(project: str, job_id: str, step_id: int) -> str:
    """All attempts at a step share it."""
    return f"{job_prefix(project, job_id)}/{step_id}-journal"
