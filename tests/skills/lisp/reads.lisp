;;; Prints `reads` or `broken` for each file named. Packages are made as the reader asks for them.
(defun verdict (path)
  (handler-case
      (with-open-file (in path :external-format :utf-8)
        (let ((*read-eval* nil))
          (loop until (eq (read in nil in) in))
          "reads"))
    (package-error (condition)
      (let ((package (package-error-package condition))
            (arguments (simple-condition-format-arguments condition)))
        (if (find-package package)
            (sb-ext:without-package-locks (export (intern (first arguments) package) package))
            (make-package package :use nil))
        (verdict path)))
    (error () "broken")))

(dolist (path (rest sb-ext:*posix-argv*))
  (write-line (verdict path)))
