;;; bench-eglot.el --- eglot on the test bench  -*- lexical-binding: t -*-

(require 'eglot)
(require 'lisp-mnt)

(setq eglot-confirm-server-edits nil
      eglot-connect-timeout 90
      project-find-functions (list (lambda (_) (cons 'transient (file-name-as-directory (plist-get bench :root)))))
      eglot-server-programs `(((bench-mode :language-id ,(plist-get bench :language))
                               ,@(plist-get bench :command)
                               :initializationOptions ,(or (plist-get bench :options) eglot--{}))))

(defun bench-version ()
  (require 'package)
  (package-version-join (aref (alist-get 'eglot (progn (require 'finder-inf) package--builtins)) 0)))

(defun bench-hover () (eglot-hover-eldoc-function #'ignore))

(defun bench-define () (xref-find-definitions (xref-backend-identifier-at-point 'eglot)))

(defun bench-act (title)
  (when-let* ((action (seq-find (lambda (action) (equal (plist-get action :title) title))
                                (eglot-code-actions (point) (point)))))
    (eglot-execute (eglot-current-server) action)))

(defun bench-shut-down () (eglot-shutdown (eglot-current-server)))

(find-file (plist-get bench :file))
(call-interactively #'eglot)
