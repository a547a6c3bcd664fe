// What the SQL page offers. The tests run every query.

export const TABLES = ["jobs", "layers", "findings", "decisions", "deliveries"];

export const EXAMPLES = [
  {
    name: "Verdicts by day and printer",
    query: `SELECT day, printer, verdict, count(*) AS jobs
FROM jobs
GROUP BY day, printer, verdict
ORDER BY day DESC, printer, verdict`,
  },
  {
    name: "Findings of the last week",
    query: `SELECT file_name, printer, severity, class, layer, message
FROM jobs JOIN findings USING (job_id)
WHERE jobs.day >= current_date - INTERVAL '7 days'
ORDER BY finished_at DESC, first_line`,
  },
  {
    name: "Files that passed, changed and failed",
    query: `SELECT DISTINCT later.file_name, later.printer, later.verdict, later.finished_at
FROM jobs earlier
JOIN jobs later ON later.file_name = earlier.file_name AND later.sha256 <> earlier.sha256
WHERE earlier.verdict = 'pass' AND later.verdict IN ('review', 'block')
  AND later.finished_at > earlier.finished_at
ORDER BY later.finished_at DESC`,
  },
  {
    name: "True and false alarms by class",
    query: `SELECT class, true_alarm, count(DISTINCT decision_id) AS decisions
FROM decisions JOIN findings USING (job_id)
WHERE true_alarm IS NOT NULL
GROUP BY class, true_alarm
ORDER BY class, true_alarm`,
  },
  {
    name: "Which printers received which file",
    query: `SELECT delivered_at, printer, file_name, outcome, started, cleared_by, sha256
FROM deliveries
ORDER BY delivered_at DESC`,
  },
  {
    name: "Seconds to a verdict",
    query: `SELECT day, count(*) AS jobs, round(median(wait_s), 2) AS median_s, round(max(wait_s), 2) AS worst_s
FROM (SELECT day, date_part('epoch', finished_at - submitted_at) AS wait_s FROM jobs)
GROUP BY day
ORDER BY day DESC`,
  },
];
