# OctoPrint with a virtual printer, and nothing that calls out or announces itself.
server:
  firstRun: false
  onlineCheck: { enabled: false }
  pluginBlocklist: { enabled: false }
  pythonEolCheck: { enabled: false }
plugins:
  _disabled:
    - achievements
    - announcements
    - backup
    - discovery
    - errortracking
    - health_check
    - pluginmanager
    - softwareupdate
    - tracking
  virtual_printer: { enabled: true, simulateErrors: false, simulated_errors: [] }
printerConnection:
  autoconnect: true
  preferred: { connector: serial, parameters: { port: VIRTUAL, baudrate: 115200 } }
gcodeAnalysis: { runAt: never }
devel:
  cache: { preemptive: false }
  webassets: { bundle: false }
