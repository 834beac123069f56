;;;; Evaluate a test form by form, and note what the skill does. lisp_cases.py takes the notes.

(in-package :selffix)

(defvar *written* '() "(kind fields) of each note, the latest first.")
(defvar *entry* nil "The id of the call from the test that is running.")
(defvar *in-fake* nil)
(defvar *failures* '() "Each condition of the skill's, with its id.")
(defvar *wrapped* (make-hash-table :test #'eq) "The definition of each name when it was wrapped.")

(defun write-note (kind &rest fields)
  (when (< (length *written*) 500) (push (vector kind fields) *written*)))

(defun spelt (values)
  (let ((*print-length* 40) (*print-level* 6) (*print-circle* nil) (*print-pretty* nil))
    (format nil "~{~s~^ ~}" values)))

(defun new-id () (format nil "~d" (length *written*)))

(defun call-of-skill (name function arguments)
  (let ((*entry* (new-id)))
    (write-note "entry" :id *entry* :function name :given (spelt arguments))
    (handler-bind ((error (lambda (condition)
                            (push (cons condition *entry*) *failures*)
                            (write-note "failure" :id *entry* :entry *entry* :escaped t
                                                  :by-test *in-fake* :place *running*
                                                  :said (failure condition)))))
      (unwind-protect
           (let ((results (multiple-value-list (apply function arguments))))
             (write-note "effect" :kind "result" :name name :value (spelt results) :entry *entry*)
             (values-list results))
        (apply #'write-note "trace" :entry *entry* (events-step))))))

(defun call-of-fake (name function arguments)
  (write-note "effect" :kind "call" :name name :value (spelt arguments) :entry *entry*)
  (let ((*in-fake* t)) (apply function arguments)))

(defun wrap (symbol fake-p)
  (let ((name (string-downcase symbol)))
    (when (sb-int:encapsulated-p symbol 'test) (sb-int:unencapsulate symbol 'test))
    (sb-int:encapsulate
     symbol 'test
     (lambda (function &rest arguments)
       (cond ((and fake-p *entry* (not *in-fake*)) (call-of-fake name function arguments))
             ((or fake-p *entry*) (apply function arguments))
             (t (call-of-skill name function arguments)))))))

(defun wrap-new-functions (fake-p)
  "Those that were there before the test are the skill's, and those that it defines are fakes."
  (do-symbols (symbol *package*)
    (when (and (fboundp symbol) (not (macro-function symbol))
               (not (sb-ext:package-locked-p (symbol-package symbol)))
               (not (eq (gethash symbol *wrapped*) (fdefinition symbol)))
               (not (typep (fdefinition symbol) 'generic-function)))
      (setf (gethash symbol *wrapped*) (fdefinition symbol))
      (wrap symbol fake-p))))

(defun skip-loading-of-skills ()
  "They are loaded already, and traced."
  (sb-int:encapsulate
   'load 'test
   (lambda (load file &rest options)
     (or (and (typep file '(or string pathname))
              (starts-with (sb-ext:posix-getenv "SELFFIX_SKILLS")
                           (namestring (or (probe-file file) ""))))
         (apply load file options)))))

(defun test-step (package code)
  (let ((*package* (find-package package)) (*readtable* (copy-readtable nil)))
    (wrap-new-functions nil)
    (skip-loading-of-skills)
    (let ((ending (catch 'exit
                    (dolist (name '(sb-ext:exit sb-ext:quit))
                      (sb-int:encapsulate name 'test #'exit-from-test))
                    (unwind-protect (evaluate-test code)
                      (dolist (name '(sb-ext:exit sb-ext:quit))
                        (sb-int:unencapsulate name 'test))))))
      (list* :notes (coerce (reverse *written*) 'vector) ending))))

(defun exit-from-test (exit &key code unix-status &allow-other-keys)
  (declare (ignore exit))
  (let ((status (or code unix-status 0)))
    (throw 'exit (unless (eql status 0)
                   (list :error "EXIT" :message (format nil "status ~a" status) :by nil)))))

(defun evaluate-test (code)
  (handler-case
      (handler-bind ((warning #'muffle-warning))
        (with-input-from-string (forms code :start (if (starts-with "#!" code)
                                                       (position #\Newline code)
                                                       0))
          (loop for form = (read forms nil forms)
                until (eq form forms)
                do (eval form) (wrap-new-functions t))))
    (serious-condition (condition)
      (list* :by (cdr (assoc condition *failures*)) (failure condition)))))
