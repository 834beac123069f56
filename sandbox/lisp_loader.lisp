;;;; Read and load a skill as the host does, and note what the compiler says of it.

(in-package :selffix)

(defvar *place* '(0 0) "Where in the code the current top-level form starts and ends.")
(defvar *registered* '())
(defvar *instrument* #'identity "Makes of each top-level form the one to evaluate.")
(defvar *notes* '() "(condition start end) for each complaint of the compiler.")

(defun watch-registration ()
  "Wrap the host's DEFSKILL, so that a name is noted once its form has run to the end."
  (let* ((defskill (find-symbol "DEFSKILL" (host-package)))
         (expand (macro-function defskill)))
    (setf (macro-function defskill)
          (lambda (form environment)
            `(prog1 ,(funcall expand form environment)
               (push (string-downcase ,(second form)) *registered*))))))

(defun skill-package (stem)
  (destructuring-bind (name &rest nicknames)
      (loop for host in (cons (package-name (host-package)) (package-nicknames (host-package)))
            collect (format nil "~a.SKILLS.~:@(~a~)" host stem))
    (or (find-package name)
        (make-package name :nicknames nicknames :use (list :cl (host-package))))))

(defun import-definitions (from)
  "The host lets a skill see what those before it define."
  (do-symbols (symbol from)
    (when (and (eq (symbol-package symbol) from)
               (or (fboundp symbol) (boundp symbol))
               (not (find-symbol (symbol-name symbol))))
      (import symbol))))

(defun read-at (code start)
  "The next form and its end, or CODE itself when there is none."
  (setf *place* (list start (length code)))
  (loop (block again
          (handler-bind ((sb-int:simple-reader-package-error
                           (lambda (condition)
                             (when (supply-name condition) (return-from again)))))
            (let ((*read-eval* nil))
              (return (read-from-string code nil code :start start :preserve-whitespace t)))))))

(defun map-forms (function code)
  (loop with start = 0
        do (multiple-value-bind (form end) (read-at code start)
             (when (eq form code) (return))
             (funcall function form (list start end))
             (setf start end))))

(defun note (condition)
  (push (cons condition *place*) *notes*)
  (when (typep condition 'warning) (muffle-warning condition)))

(defun evaluate (form place)
  (setf *place* place)
  (supply-macros form)
  (handler-bind (((or undefined-function unbound-variable) #'supply-value)
                 ((or warning sb-c:compiler-error) #'note))
    (eval (funcall *instrument* form))))

(defun load-code (code read-first-p)
  "All of an Org file is read before any of it runs; a Lisp file goes form by form."
  (let ((*loading* t) (forms '()))
    (map-forms (if read-first-p (lambda (&rest placed) (push placed forms)) #'evaluate) code)
    (dolist (placed (reverse forms))
      (apply #'evaluate placed))))

(defun undefined-name (condition)
  "For the compiler's `undefined function: F` or `undefined variable: V`, the kind and name."
  (let ((arguments (and (typep condition 'simple-condition)
                        (simple-condition-format-arguments condition))))
    (when (and (member (first arguments) '(:function :variable))
               (starts-with "undefined" (princ-to-string condition)))
      (values (first arguments) (second arguments)))))

(defun fault-p (condition)
  "Whether the code fails when it gets to what the compiler complained of."
  (multiple-value-bind (kind name) (undefined-name condition)
    (cond (kind (not (or (from-host-p (if (consp name) (second name) name) (eq kind :variable))
                         (if (eq kind :function) (fboundp name) (boundp name)))))
          ((typep condition 'style-warning) (search "but wants" (princ-to-string condition)))
          (t (typep condition '(or sb-c:compiler-error sb-int:type-warning
                                sb-int:reference-condition
                                (and simple-warning (satisfies about-arguments-p))))))))

(defun about-arguments-p (condition)
  (search "argument" (princ-to-string condition)))
