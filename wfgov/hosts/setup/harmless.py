"""The keys that are known to grant nothing. Any key that no reader knows counts as a gain."""

HARMLESS_SETTINGS = frozenset(
    """
    advisorModel agentPushNotifEnabled alwaysThinkingEnabled askUserQuestionTimeout attribution
    autoCompactEnabled autoCompactWindow autoConnectIde autoDreamEnabled autoInstallIdeExtension
    autoMemoryEnabled autoScrollEnabled autoUpdates autoUpdatesChannel availableModels
    awaySummaryEnabled axScreenReader cleanupPeriodDays companyAnnouncements description diffTool
    editorMode effortLevel emojiCompletionEnabled fallbackModel fastMode fastModePerSessionOptIn
    feedbackSurveyRate feedbackSurveyState fileCheckpointingEnabled gitAttribution
    includeCoAuthoredBy includeGitInstructions inputNeededNotifEnabled language
    maxSkillDescriptionChars minimumVersion model name plansDirectory preferredNotifChannel
    prefersReducedMotion promptSuggestionEnabled respectGitignore showClearContextOnPlanAccept
    showMessageTimestamps showThinkingSummaries showTurnDuration skillListingBudgetFraction
    skillListingMaxDescChars spinnerTipsEnabled spinnerTipsOverride spinnerVerbs
    syntaxHighlightingDisabled teammateMode terminalProgressBarEnabled terminalTitleFromRename theme
    todoFeatureEnabled tui verbose version viewMode vimInsertModeRemaps voice voiceEnabled
    wheelScrollAccelerationEnabled workflowKeywordTriggerEnabled workflowSizeGuideline
    worktree.baseRef worktree.sparsePaths
    """.split()
)

HARMLESS_IN_MANIFEST = frozenset(
    """
    author authors bugs category categories contributors description displayName documentation
    documentationUrl engines homepage icon keywords license logo metadata name outputStyles owner
    privacyPolicyUrl relevance repository supportUrl tags termsOfServiceUrl themes types version
    experimental.themes experimental.evals experimental.outputStyles
    """.split()
)
"""Of a plugin, of a marketplace, and of a marketplace's entry."""

HARMLESS_IN_GROK = frozenset(
    """
    animation auth cli compat features grok_com_config hints memory model models prompt scrollback
    session skills subagents telemetry terminal tools toolset workflows
    """.split()
)
"""The sections that Grok takes only from a person's own `config.toml`."""
