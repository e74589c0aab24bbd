"""The keys that are known to grant nothing. Any key that no reader knows counts as a gain."""

from types import UnionType

_SETTINGS_BY_TYPE: dict[type | UnionType, str] = {
    str: """
        advisorModel askUserQuestionTimeout autoUpdatesChannel availableModelsMatch defaultView
        editorMode effortLevel feedbackDrafts keybindingFlavor language lockedEffortLevel
        maxEffortLevel minimumVersion model plansDirectory prUrlTemplate preferredNotifChannel
        promptCacheTtl requiredMaximumVersion requiredMinimumVersion subagentPromptCacheTtl
        teammateMode timeZone tui viewMode workflowSizeGuideline worktree.baseRef
    """,
    bool: """
        agentPushNotifEnabled alwaysThinkingEnabled autoCompactEnabled autoContinueAtUsageLimit
        autoDreamEnabled autoMemoryEnabled autoScrollEnabled bashEditDiffEnabled
        emojiCompletionEnabled enforceAvailableModels fastMode fastModePerSessionOptIn
        fileCheckpointingEnabled idleCompaction includeCoAuthoredBy includeGitInstructions
        inputNeededNotifEnabled precomputeCompactionEnabled prefersReducedMotion
        promptSuggestionEnabled respectGitignore respondToBashCommands showClearContextOnPlanAccept
        showMessageTimestamps showThinkingSummaries showTurnDuration spinnerTipsEnabled
        syntaxHighlightingDisabled terminalProgressBarEnabled terminalTitleFromRename
        todoFeatureEnabled verbose voiceEnabled wheelScrollAccelerationEnabled
        workflowKeywordTriggerEnabled
    """,
    object: """
        attribution autoConnectIde autoInstallIdeExtension autoUpdates awaySummaryEnabled
        axScreenReader description diffTool feedbackSurveyState gitAttribution
        maxSkillDescriptionChars name theme timeFormat version
    """,
    int | float: """
        autoCompactWindow bashOutputMaxChars cleanupPeriodDays desktopSessionCleanupPeriodDays
        feedbackSurveyRate maxProseWidth skillListingBudgetFraction skillListingMaxDescChars
        taskOutputMaxChars
    """,
    list: """
        availableModels claudeMdExcludes companyAnnouncements deniedModels fallbackModel
        worktree.sparsePaths
    """,
    dict: """
        modelPicker modelPricing modelSettings spinnerTipsOverride spinnerVerbs vimInsertModeRemaps
        voice
    """,
}
HARMLESS_SETTINGS = {key: kind for kind, keys in _SETTINGS_BY_TYPE.items() for key in keys.split()}
"""Each with the type of its value."""

HARMLESS_IN_MANIFEST = frozenset(
    """
    author authors bugs category categories contributors description displayName documentation
    documentationUrl engines homepage icon keywords license logo metadata name outputStyles owner
    privacyPolicyUrl relevance renames repository supportUrl tags termsOfServiceUrl themes types
    version experimental.themes experimental.evals experimental.outputStyles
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
